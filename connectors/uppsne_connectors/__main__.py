from uppsne_connectors.cli.app import main

main()
