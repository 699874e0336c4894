# Local CSV files only.
enabled: false
