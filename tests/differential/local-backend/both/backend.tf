terraform {
  backend "local" { path = "@ROOT@/states/web.tfstate" }
}
