from mixstudy.cli import main

main()
