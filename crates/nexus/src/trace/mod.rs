//! Launching a program under the agent.
