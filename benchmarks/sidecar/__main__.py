from benchmarks.sidecar.run import main

main()
