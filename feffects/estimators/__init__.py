"""From local effects to moments, and from moments to curves. No model is seen here."""
