"""What the evidence supports: stability, disclosures, verdicts and drift."""
