"""The predictor for facts that are questions: a posterior over the states that induced constraints allow."""
