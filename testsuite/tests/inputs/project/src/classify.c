int is_letter(char c) { return (unsigned)((c | 32) - 'a') < 26; }
int is_digit(char c) { return c >= '0' && c <= '9'; }
