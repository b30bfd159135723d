! Sequential, scratch and direct-access units, INQUIRE, and the random number generator.
program units
  implicit none
  integer :: step, status, number, previous, seeds, unit
  logical :: there, opened
  real(8) :: matrix(60, 60), total, x, began, now
  call random_seed(size=seeds)
  call random_seed(put=[(step, step = 1, seeds)])
  open(10, file='data/table', status='old')
  open(11, status='scratch', form='unformatted')
  open(12, file='records', access='direct', recl=4, status='replace')
  open(13, file='obsolete')
  close(13, status='delete')
  write(12, rec=1) 0
  total = 0
  do
    read(*, *, iostat=status) step
    if (status /= 0) exit
    call cpu_time(began)
    read(10, *) number
    read(12, rec=1) previous
    write(12, rec=1) previous + number
    write(12, rec=2 + mod(step, 7)) step
    do status = 1, 100
      call random_number(matrix)
      x = sum(sin(matmul(matrix, matrix)))
    end do
    write(11) x
    if (mod(step, 100) == 99) call sleep(1)
    open(newunit=unit, file='journal', position='append')
    write(unit, *) step, x
    close(unit)
    inquire(file='counter', exist=there)
    inquire(file='records', opened=opened)
    call cpu_time(now)
    write(7, *) previous
    print *, step, x, there, opened, now >= began
  end do
  rewind(11)
  do
    read(11, iostat=status) x
    if (status /= 0) exit
    total = total + x
  end do
  print *, total
end program
