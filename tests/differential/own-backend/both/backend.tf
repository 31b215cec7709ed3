terraform {
  backend "http" { address = "@BACKEND@/web" }
}
