"""A seeded simulation of the bot in Actions, under faults and races. See docs/simulation.md."""
