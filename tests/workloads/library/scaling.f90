! As scaling.c. Then it touches as many pages again in a region of the whole process, behind the
! closed gate, and under a counter set, whose readings it prints.
program scaling
  use, intrinsic :: iso_c_binding
  use tacho
  use omp_lib
  implicit none

  interface
    integer(c_int) function usleep(us) bind(c)
      import
      integer(c_int), value :: us
    end function
    integer(c_int) function getpagesize() bind(c)
      import
    end function
    integer(c_int) function prctl(option, a, b, c, d) bind(c)
      import
      integer(c_int), value :: option
      integer(c_long), value :: a, b, c, d
    end function
  end interface

  integer, parameter :: PR_SET_THP_DISABLE = 41
  integer(c_int8_t), allocatable, volatile :: pages(:, :, :)
  character(len=32) :: padded = "solve"
  character(len=200) :: message
  type(tacho_counters) :: counters
  type(tacho_reading) :: before(1), after(1), between
  real(c_double) :: finish
  integer :: stat

  stat = prctl(PR_SET_THP_DISABLE, 1_c_long, 0_c_long, 0_c_long, 0_c_long)
  allocate (pages(getpagesize(), 4000, 4))

  !$omp parallel private(finish, stat)
  !$omp barrier
  call tacho_region_begin(padded)
  finish = omp_get_wtime() + 0.4d0/omp_get_num_threads()
  call touch(1)
  stat = usleep(int(max(finish - omp_get_wtime(), 0d0)*1d6, c_int))
  call tacho_region_end("solve")
  !$omp end parallel

  call tacho_process_region_begin("loop")
  !$omp parallel
  call touch(2)
  !$omp end parallel
  call tacho_region_end("loop")

  call tacho_disable()
  call tacho_region_begin("unmeasured")
  call touch(3)
  call tacho_region_end("unmeasured")
  call tacho_enable(stat)

  call tacho_counters_open(counters, "page-faults  ", stat)
  call tacho_counters_start(counters)
  call tacho_counters_read(counters, before)
  call touch(4)
  call tacho_counters_read(counters, after, stat)
  between = tacho_reading_between(before(1), after(1))
  print *, stat, tacho_counters_size(counters), between%status, between%value
  call tacho_counters_close(counters)
  call tacho_counters_read(counters, after, stat)
  print *, stat, after(1)%status
  call tacho_counters_open(counters, "page-fault", stat, message)
  print "(a)", trim(message)

contains

  subroutine touch(part)
    integer, intent(in) :: part
    integer :: page
    !$omp do
    do page = 1, 4000
      pages(size(pages, 1), page, part) = 1
    end do
    !$omp end do nowait
  end subroutine

end program
