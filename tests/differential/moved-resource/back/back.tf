moved {
  from = terraform_data.new
  to   = terraform_data.old
}
moved {
  from = terraform_data.new_changed
  to   = terraform_data.old_changed
}
moved {
  from = terraform_data.new_replaced
  to   = terraform_data.old_replaced
}
