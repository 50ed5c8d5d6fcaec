_Thread_local int other = 7;
