# Cartoon faces and simulated viewers, generated on first use. Synthetic: for trying commands only.
source: demo
min_valid: 0.25
