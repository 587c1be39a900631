"""What is written to `locks/`, and how it gets there durably."""
