//! Which AMD GPU code ran, and which source line made each instruction.
