from speakerbench.cli.app import main

main()
