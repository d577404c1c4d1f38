from skerry.cli.app import main

main()
