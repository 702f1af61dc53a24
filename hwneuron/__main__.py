from hwneuron.cli import main

main()
