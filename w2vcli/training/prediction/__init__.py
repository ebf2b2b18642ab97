"""What the models that predict words share: skip-gram, CBOW, PV-DBOW and PV-DM."""
