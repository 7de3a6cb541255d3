from tracktune.cli import main

main()
