from w2vcli.cli.start import main

main()
