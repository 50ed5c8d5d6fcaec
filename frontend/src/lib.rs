//! The C front end of minicc.
