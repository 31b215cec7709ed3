variable "keys" { type = set(string) }
