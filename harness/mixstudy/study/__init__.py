"""What users do with a study: run, plan, replay and inspect it."""
