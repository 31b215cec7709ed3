module "common" { source = "../../common" }
