#pragma once

long evaluate(const char *text);
int is_even(int n);
void tick(int n);
