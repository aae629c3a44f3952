from mien.cli.entry import main

main()
