from slim3d.cli import main

main()
