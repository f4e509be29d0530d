! Heat spreading through a plate, with a region of each kind.
!
!     OMP_NUM_THREADS=4 tacho stat ./heat
program heat
  use tacho
  implicit none
  integer, parameter :: n = 1000, steps = 20
  real, allocatable :: old(:, :), new(:, :)
  integer :: step, j

  allocate (old(n, n), new(n, n))

  ! Around the parallel loop, so it has to count the whole process.
  call tacho_process_region_begin("set up")
  !$omp parallel do
  do j = 1, n
    old(:, j) = merge(100.0, 0.0, j == 1)
    new(:, j) = old(:, j)
  end do
  call tacho_region_end("set up")

  !$omp parallel private(step)
  do step = 1, steps
    ! Inside it, and without the wait, so each thread counts its own share.
    call tacho_region_begin("sweep")
    !$omp do
    do j = 2, n - 1
      new(2:n - 1, j) = (old(:n - 2, j) + old(3:, j) + old(2:n - 1, j - 1) + old(2:n - 1, j + 1))/4
    end do
    !$omp end do nowait
    call tacho_region_end("sweep")
    !$omp barrier
    !$omp workshare
    old = new
    !$omp end workshare
  end do
  !$omp end parallel

  print "(a, f0.3)", "Near the hot edge: ", old(n/2, 3)
end program
