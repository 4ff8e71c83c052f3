"""What a run shows of itself: the same sections as Prefect artifacts and as one HTML page."""
