"""The trusted pass: it holds the write token and runs our code only."""
