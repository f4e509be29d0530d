! libtacho for Fortran 2008: regions, the gate and counter sets, under their names in C.
!
!     call tacho_region_begin("solve")
!     call solve()
!     call tacho_region_end("solve")
!
! Trailing blanks are no part of a name. `stat` is 0 or a negative errno.
module tacho
  use, intrinsic :: iso_c_binding
  implicit none
  private

  public :: tacho_region_begin, tacho_process_region_begin, tacho_region_end
  public :: tacho_enable, tacho_disable, tacho_snapshot
  public :: tacho_counters_open, tacho_counters_close, tacho_counters_size
  public :: tacho_counters_start, tacho_counters_stop, tacho_counters_reset, tacho_counters_read
  public :: tacho_reading_between

  integer(c_int), parameter, public :: TACHO_NOT_COUNTED = 0, TACHO_COUNTED = 1, TACHO_SCALED = 2, &
                                       TACHO_UNSUPPORTED = 3, TACHO_DENIED = 4

  ! `value` means something only if the status is TACHO_COUNTED or TACHO_SCALED.
  type, bind(c), public :: tacho_reading
    integer(c_int64_t) :: value = 0, raw = 0, enabled_ns = 0, running_ns = 0
    integer(c_int) :: status = TACHO_NOT_COUNTED
    integer(c_int32_t) :: flags = 0
    integer(c_int64_t) :: reserved(3) = 0
  end type

  type, public :: tacho_counters
    private
    type(c_ptr) :: set = c_null_ptr
  end type

  type, bind(c) :: c_options
    integer(c_size_t) :: size
    integer(c_int64_t) :: flags = 0
    integer(c_int) :: target = 0, id = 0
  end type

  type, bind(c) :: c_error
    integer(c_int) :: code
    character(kind=c_char) :: message(508), remedy(512)
    integer(c_int64_t) :: reserved(8)
  end type

  integer, parameter :: COUNT_CHILDREN = 1, REQUIRE_ALL_EVENTS = 2, TARGET_PROCESS = 1
  integer(c_int), parameter :: EBADF = 9

  ! One more than the longest name, so that libtacho sees a name that is too long, and says so.
  integer, parameter :: NAME_ROOM = 256

  abstract interface
    subroutine c_edge(name) bind(c)
      import
      character(kind=c_char), intent(in) :: name(*)
    end subroutine

    integer(c_int) function c_switch() bind(c)
      import
    end function

    integer(c_int) function c_action(set) bind(c)
      import
      type(c_ptr), value :: set
    end function
  end interface

  procedure(c_edge), bind(c, name="tacho_region_begin") :: c_region_begin
  procedure(c_edge), bind(c, name="tacho_process_region_begin") :: c_process_region_begin
  procedure(c_edge), bind(c, name="tacho_region_end") :: c_region_end
  procedure(c_switch), bind(c, name="tacho_enable") :: c_enable
  procedure(c_switch), bind(c, name="tacho_disable") :: c_disable
  procedure(c_switch), bind(c, name="tacho_snapshot") :: c_snapshot
  procedure(c_action), bind(c, name="tacho_counters_start") :: c_start
  procedure(c_action), bind(c, name="tacho_counters_stop") :: c_stop
  procedure(c_action), bind(c, name="tacho_counters_reset") :: c_reset

  interface
    integer(c_int) function c_open(set, events, options, error) bind(c, name="tacho_counters_open")
      import
      type(c_ptr), intent(inout) :: set
      character(kind=c_char), intent(in) :: events(*)
      type(c_options), intent(in) :: options
      type(c_error), intent(out) :: error
    end function

    subroutine c_close(set) bind(c, name="tacho_counters_close")
      import
      type(c_ptr), value :: set
    end subroutine

    integer(c_size_t) function c_size(set) bind(c, name="tacho_counters_size")
      import
      type(c_ptr), value :: set
    end function

    integer(c_int) function c_read(set, readings, count) bind(c, name="tacho_counters_read")
      import
      type(c_ptr), value :: set
      type(tacho_reading), intent(inout) :: readings(*)
      integer(c_size_t), value :: count
    end function

    ! What was counted between two readings, scaled by the times of that interval.
    type(tacho_reading) function tacho_reading_between(before, after) bind(c)
      import
      type(tacho_reading), intent(in) :: before, after
    end function
  end interface

contains

  ! Being recursive keeps a procedure's variables on the stack, so threads may call it at once.
  recursive subroutine pass_edge(edge, name)
    procedure(c_edge) :: edge
    character(*), intent(in) :: name
    character(len=NAME_ROOM + 1, kind=c_char) :: text
    integer :: length
    length = min(len_trim(name), NAME_ROOM)
    text(:length) = name(:length)
    text(length + 1:length + 1) = c_null_char
    call edge(text)
  end subroutine

  ! Counts the calling thread.
  recursive subroutine tacho_region_begin(name)
    character(*), intent(in) :: name
    call pass_edge(c_region_begin, name)
  end subroutine

  ! Counts all threads of the process, as around a parallel loop.
  recursive subroutine tacho_process_region_begin(name)
    character(*), intent(in) :: name
    call pass_edge(c_process_region_begin, name)
  end subroutine

  recursive subroutine tacho_region_end(name)
    character(*), intent(in) :: name
    call pass_edge(c_region_end, name)
  end subroutine

  recursive subroutine tell(result, stat)
    integer(c_int), intent(in) :: result
    integer, intent(out), optional :: stat
    if (present(stat)) stat = result
  end subroutine

  recursive subroutine tacho_enable(stat)
    integer, intent(out), optional :: stat
    integer(c_int) :: result
    result = c_enable()
    call tell(result, stat)
  end subroutine

  recursive subroutine tacho_snapshot(stat)
    integer, intent(out), optional :: stat
    integer(c_int) :: result
    result = c_snapshot()
    call tell(result, stat)
  end subroutine

  recursive subroutine tacho_disable(stat)
    integer, intent(out), optional :: stat
    integer(c_int) :: result
    result = c_disable()
    call tell(result, stat)
  end subroutine

  recursive logical function is_set(option)
    logical, intent(in), optional :: option
    is_set = .false.
    if (present(option)) is_set = option
  end function

  recursive subroutine append(text, letters)
    character(*), intent(inout) :: text
    character(kind=c_char), intent(in) :: letters(:)
    integer :: start, i
    start = len_trim(text)
    if (start > 0 .and. letters(1) /= c_null_char .and. start < len(text)) then
      start = start + 1
      text(start:start) = new_line(text)
    end if
    do i = 1, min(size(letters), len(text) - start)
      if (letters(i) == c_null_char) exit
      text(start + i:start + i) = letters(i)
    end do
  end subroutine

  ! Opens events in perf's syntax, stopped. They count the calling thread, or with `process` all its
  ! present threads. `children` adds those started from now on. On failure `errmsg` gets the cause
  ! and the remedy.
  recursive subroutine tacho_counters_open(counters, events, stat, errmsg, process, children, &
                                           require_all)
    type(tacho_counters), intent(out) :: counters
    character(*), intent(in) :: events
    integer, intent(out) :: stat
    character(*), intent(inout), optional :: errmsg
    logical, intent(in), optional :: process, children, require_all
    type(c_options) :: options
    type(c_error) :: error
    options%size = c_sizeof(options)
    if (is_set(process)) options%target = TARGET_PROCESS
    if (is_set(children)) options%flags = options%flags + COUNT_CHILDREN
    if (is_set(require_all)) options%flags = options%flags + REQUIRE_ALL_EVENTS
    stat = c_open(counters%set, trim(events)//c_null_char, options, error)
    if (stat == 0 .or. .not. present(errmsg)) return
    errmsg = ""
    call append(errmsg, error%message)
    call append(errmsg, error%remedy)
  end subroutine

  recursive subroutine tacho_counters_close(counters)
    type(tacho_counters), intent(inout) :: counters
    if (c_associated(counters%set)) call c_close(counters%set)
    counters%set = c_null_ptr
  end subroutine

  recursive integer function tacho_counters_size(counters)
    type(tacho_counters), intent(in) :: counters
    tacho_counters_size = 0
    if (c_associated(counters%set)) tacho_counters_size = int(c_size(counters%set))
  end function

  recursive subroutine act(action, counters, stat)
    procedure(c_action) :: action
    type(tacho_counters), intent(in) :: counters
    integer, intent(out), optional :: stat
    integer(c_int) :: result
    result = -EBADF
    if (c_associated(counters%set)) result = action(counters%set)
    call tell(result, stat)
  end subroutine

  recursive subroutine tacho_counters_start(counters, stat)
    type(tacho_counters), intent(in) :: counters
    integer, intent(out), optional :: stat
    call act(c_start, counters, stat)
  end subroutine

  recursive subroutine tacho_counters_stop(counters, stat)
    type(tacho_counters), intent(in) :: counters
    integer, intent(out), optional :: stat
    call act(c_stop, counters, stat)
  end subroutine

  recursive subroutine tacho_counters_reset(counters, stat)
    type(tacho_counters), intent(in) :: counters
    integer, intent(out), optional :: stat
    call act(c_reset, counters, stat)
  end subroutine

  ! One reading for each event, in the order written. If there are too few, none is counted.
  recursive subroutine tacho_counters_read(counters, readings, stat)
    type(tacho_counters), intent(in) :: counters
    type(tacho_reading), intent(out) :: readings(:)
    integer, intent(out), optional :: stat
    integer(c_int) :: result
    result = -EBADF
    if (c_associated(counters%set)) &
      result = c_read(counters%set, readings, size(readings, kind=c_size_t))
    call tell(result, stat)
  end subroutine

end module
