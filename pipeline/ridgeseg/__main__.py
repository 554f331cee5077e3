from ridgeseg.cli import main

main()
