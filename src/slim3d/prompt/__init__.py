"""From a question to the tokens of `system | objects | separator | instruction | answer`."""
