from tablewood.cli import main

main()
