"""What is true of any policy: for Thompson sampling, PSRL, epsilon-greedy and others that show no bound."""

TITLE = "Any policy"
