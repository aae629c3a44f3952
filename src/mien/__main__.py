from mien.cli.app import main

main()
