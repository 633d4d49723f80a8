"""The A/B study: replies to a life's questions, compared by a blind judge and by their facts."""
