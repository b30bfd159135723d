"""`poolctl web`: a read-only page that shows the pool, and its metrics for Prometheus."""
