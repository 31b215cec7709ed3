ctx logger info "got $hidden and $far_password"
ctx logger info "got $of_web"
ctx instance runtime_properties secrets "$hidden $far_password"
ctx instance runtime_properties copy "of $of_web"
