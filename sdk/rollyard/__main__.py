from rollyard._cli import main

main()
