from osda.cli import main

main()
