locals {
  region = "north"
}
