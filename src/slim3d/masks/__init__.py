"""Who may attend to whom. True, or 0 in an additive mask, means that the row's token sees the column's."""
