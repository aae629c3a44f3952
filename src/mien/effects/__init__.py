"""From faces to pictures and signals: filters, morphs and alertness."""
