//! Records a program's AMD GPU dispatches from inside the HSA runtime.
