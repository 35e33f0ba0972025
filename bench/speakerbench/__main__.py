from speakerbench.cli.app import program

program()
