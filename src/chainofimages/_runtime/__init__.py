"""What a run stands on: workers, deadlines, HTTP, the cache, extras and telemetry."""
