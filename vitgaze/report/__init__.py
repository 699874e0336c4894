"""Results as text, figures and W&B panels."""
