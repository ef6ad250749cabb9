! Valid as fixed form and as free form.
      program either
      implicit none
      include 'pstat.fh'
      character(len=8) names(2)
      integer solve, spare, i, used(2)
      double precision values(2)
      data names /'flops', 'cells'/, used /2, 1/
      if (.not. pstat_init(1, 2, names)) stop 1
      if (pstat_allocate('zero', PStat_NoStats, 1, [0], spare)) stop 2
      if (.not. pstat_allocate('x',PStat_AllStats,0,used,spare)) stop 3
      if (.not. pstat_free(spare)) stop 4
      if (.not. pstat_allocate('solve ',PStat_QStat,2,used,solve)) stop
      do i = 1, 10
        call pstat_on(solve)
        values(1) = i
        values(2) = 0.5d0
        call pstat_acc(solve, 2, values)
        call pstat_off(solve)
      end do
      print '(a)', 'all'
      call pstat_print_all()
      print '(a)', 'some'
      call pstat_print(PStat_NoStats, 2, [7, 2])
      if (.not. pstat_terminate()) stop 6
      end
