#pragma once
int defined_once = 1;
